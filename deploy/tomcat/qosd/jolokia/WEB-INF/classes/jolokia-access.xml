<?xml version="1.0" encoding="UTF-8"?>
<!--
  All that the monitoring user may read. It can write nothing and run nothing,
  and it cannot read passwords, system properties or query strings. If qosd's
  configuration names further attributes, add them here.
-->
<restrict>
  <commands>
    <command>version</command>
  </commands>
  <allow>
    <mbean>
      <name>*:j2eeType=Servlet,*</name>
      <attribute mode="read">requestCount</attribute>
      <attribute mode="read">errorCount</attribute>
      <attribute mode="read">processingTime</attribute>
      <attribute mode="read">countAllocated</attribute>
      <attribute mode="read">servletClass</attribute>
    </mbean>
    <mbean>
      <name>*:j2eeType=WebModule,*</name>
      <attribute mode="read">stateName</attribute>
      <attribute mode="read">startTime</attribute>
    </mbean>
    <mbean>
      <name>*:type=GlobalRequestProcessor,*</name>
      <attribute mode="read">requestCount</attribute>
      <attribute mode="read">errorCount</attribute>
      <attribute mode="read">processingTime</attribute>
    </mbean>
    <mbean>
      <name>*:type=ThreadPool,*</name>
      <attribute mode="read">currentThreadsBusy</attribute>
      <attribute mode="read">maxThreads</attribute>
      <attribute mode="read">connectionCount</attribute>
    </mbean>
    <mbean>
      <name>*:type=Executor,*</name>
      <attribute mode="read">activeCount</attribute>
      <attribute mode="read">maxThreads</attribute>
      <attribute mode="read">queueSize</attribute>
    </mbean>
    <mbean>
      <name>*:type=RequestProcessor,*</name>
      <attribute mode="read">stage</attribute>
      <attribute mode="read">currentUri</attribute>
      <attribute mode="read">requestProcessingTime</attribute>
    </mbean>
    <mbean>
      <name>*:type=DataSource,*</name>
      <attribute mode="read">numActive</attribute>
      <attribute mode="read">maxTotal</attribute>
      <attribute mode="read">maxActive</attribute>
    </mbean>
    <mbean>
      <name>java.lang:type=Memory</name>
      <attribute mode="read">HeapMemoryUsage</attribute>
    </mbean>
    <mbean>
      <name>java.lang:type=GarbageCollector,*</name>
      <attribute mode="read">CollectionTime</attribute>
    </mbean>
    <mbean>
      <name>java.lang:type=Runtime</name>
      <attribute mode="read">StartTime</attribute>
    </mbean>
  </allow>
</restrict>
