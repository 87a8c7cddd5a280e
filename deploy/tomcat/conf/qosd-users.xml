<?xml version="1.0" encoding="UTF-8"?>
<!-- Choose a password, and take the user out of its comment. Until then nobody is let in. -->
<tomcat-users>
  <!-- <user username="qosd" password="PASSWORD" roles="qosd"/> -->
</tomcat-users>
