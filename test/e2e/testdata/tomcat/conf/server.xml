<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE Server [<!ENTITY qosd SYSTEM "qosd-service.xml">]>
<Server port="-1">
  <Service name="Catalina">
    <Connector address="127.0.0.1" port="${shop.port}" useVirtualThreads="${shop.virtual}" maxKeepAliveRequests="-1">
      <UpgradeProtocol className="org.apache.coyote.http2.Http2Protocol" maxConcurrentStreamExecution="100"/>
    </Connector>
    <Engine name="Catalina" defaultHost="localhost">
      <Host name="localhost" appBase="webapps" autoDeploy="false"/>
    </Engine>
  </Service>
  &qosd;
</Server>
