<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE Server [<!ENTITY qosd SYSTEM "qosd-service.xml">]>
<Server port="-1">
  <Service name="Catalina">
    <Executor name="shop" maxThreads="20" minSpareThreads="4"/>
    <Connector port="8080" executor="shop" maxKeepAliveRequests="-1"/>
    <Engine name="Catalina" defaultHost="localhost">
      <Host name="localhost" appBase="webapps" autoDeploy="false"/>
    </Engine>
  </Service>
  &qosd;
</Server>
