interval: 5s
