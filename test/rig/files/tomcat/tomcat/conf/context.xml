<?xml version="1.0" encoding="UTF-8"?>
<!-- Scanning jars would take minutes under emulation. -->
<Context containerSciFilter=".*">
  <JarScanner scanClassPath="false" scanManifest="false">
    <JarScanFilter defaultTldScan="false" defaultPluggabilityScan="false"/>
  </JarScanner>
</Context>
