<?xml version="1.0" encoding="UTF-8"?>
<!--
  The manager's jmxproxy servlet alone, for guests without Jolokia. It is made
  read-only, but it reads every attribute, database passwords included.
-->
<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="5.0" metadata-complete="true">
  <absolute-ordering/>
  <servlet>
    <servlet-name>JMXProxy</servlet-name>
    <servlet-class>org.apache.catalina.manager.JMXProxyServlet</servlet-class>
  </servlet>
  <servlet-mapping>
    <servlet-name>JMXProxy</servlet-name>
    <url-pattern>/jmxproxy/*</url-pattern>
  </servlet-mapping>
  <security-constraint>
    <web-resource-collection>
      <web-resource-name>all</web-resource-name>
      <url-pattern>/*</url-pattern>
    </web-resource-collection>
    <auth-constraint><role-name>qosd</role-name></auth-constraint>
  </security-constraint>
  <login-config><auth-method>BASIC</auth-method></login-config>
  <security-role><role-name>qosd</role-name></security-role>
</web-app>
