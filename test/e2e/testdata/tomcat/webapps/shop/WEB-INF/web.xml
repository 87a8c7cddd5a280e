<?xml version="1.0" encoding="UTF-8"?>
<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="5.0" metadata-complete="true">
  <servlet><servlet-name>cart</servlet-name><servlet-class>Wait</servlet-class></servlet>
  <servlet><servlet-name>pay</servlet-name><servlet-class>Wait</servlet-class></servlet>
  <servlet-mapping><servlet-name>cart</servlet-name><url-pattern>/cart</url-pattern></servlet-mapping>
  <servlet-mapping><servlet-name>pay</servlet-name><url-pattern>/pay</url-pattern></servlet-mapping>
</web-app>
