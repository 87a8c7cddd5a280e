<?xml version="1.0" encoding="UTF-8"?>
<!-- Only a privileged application may load Tomcat's own servlets. The valve applies WEB-INF/rewrite.config. -->
<Context privileged="true">
  <Valve className="org.apache.catalina.valves.rewrite.RewriteValve"/>
</Context>
