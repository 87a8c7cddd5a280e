# Rules for jmx_exporter that give qosd every servlet and every connector. The
# exporter's own example misses connectors such as https-jsse-nio-8443.
lowercaseOutputName: true
lowercaseOutputLabelNames: true
includeObjectNames: ["*:j2eeType=Servlet,*", "*:type=ThreadPool,name=*"]
rules:
  - pattern: '\w+<j2eeType=Servlet, WebModule=//([^,]*), name=([^,]*), .*><>(requestCount|errorCount|processingTime):'
    name: tomcat_servlet_$3_total
    type: COUNTER
    labels: {module: "$1", servlet: "$2"}
  - pattern: '\w+<type=ThreadPool, name="(.+)"><>(currentThreadsBusy|maxThreads):'
    name: tomcat_threadpool_$2
    type: GAUGE
    labels: {name: "$1"}
