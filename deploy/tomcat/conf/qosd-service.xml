<!--
  Paste this into conf/server.xml, after the last </Service>.

  A service of its own keeps monitoring off the application's port, and keeps
  it answering when every application thread is busy.

  It listens on loopback until conf/catalina.properties sets qosd.address to
  the guest's address that the hypervisor reaches.
-->
<Service name="qosd">
  <Connector address="${qosd.address:-127.0.0.1}" port="${qosd.port:-8778}"
             maxThreads="4" minSpareThreads="1" maxConnections="32"
             keepAliveTimeout="90000" maxKeepAliveRequests="-1"/>
  <Engine name="qosd" defaultHost="localhost">
    <Realm className="org.apache.catalina.realm.LockOutRealm">
      <Realm className="org.apache.catalina.realm.MemoryRealm" pathname="conf/qosd-users.xml"/>
    </Realm>
    <Host name="localhost" appBase="qosd" autoDeploy="false" createDirs="false">
      <Valve className="org.apache.catalina.valves.ErrorReportValve" showReport="false" showServerInfo="false"/>
    </Host>
  </Engine>
</Service>
