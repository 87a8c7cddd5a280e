# What qosd needs to know of testbed.csv beyond its series.
vms:
  web:
    depends_on: [db]
