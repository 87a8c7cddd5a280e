<?xml version="1.0" encoding="UTF-8"?>
<!-- Jolokia behind a password. Its jars go in lib/; classes/jolokia-access.xml says what it may read. -->
<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="5.0" metadata-complete="true">
  <absolute-ordering/>
  <servlet>
    <servlet-name>jolokia</servlet-name>
    <!-- Jolokia 2 calls it org.jolokia.server.core.http.AgentServlet. Leave out its jsr160 jar, which turns on proxy mode. -->
    <servlet-class>org.jolokia.http.AgentServlet</servlet-class>
    <init-param><param-name>agentId</param-name><param-value>qosd</param-value></init-param>
    <init-param><param-name>discoveryEnabled</param-name><param-value>false</param-value></init-param>
    <init-param><param-name>allowDnsReverseLookup</param-name><param-value>false</param-value></init-param>
    <init-param><param-name>allowErrorDetails</param-name><param-value>false</param-value></init-param>
    <load-on-startup>1</load-on-startup>
  </servlet>
  <servlet-mapping>
    <servlet-name>jolokia</servlet-name>
    <url-pattern>/*</url-pattern>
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
