#!/bin/sh
# Completes the Tomcat in the guest tree $1 with the set-up in $2 and the
# password $3, by the steps of docs/services.md.
set -eu
mkdir -p "$1/etc"
cp -rL /etc/java-17-openjdk "$1/etc"
cd "$1/tomcat"
cp -r "$2/conf" "$2/qosd" .
sed -i "s|<!-- \(<user .*\)PASSWORD\(.*/>\) -->|\1$3\2|" conf/qosd-users.xml
lib=qosd/jolokia/WEB-INF/lib
mkdir $lib
cp /usr/share/java/json-simple.jar $lib
javax2jakarta /usr/share/java/jolokia-core.jar $lib/jolokia-core.jar

/usr/lib/jvm/java-17-openjdk-amd64/bin/javac -cp /usr/share/tomcat10/lib/servlet-api.jar webapps/shop/WEB-INF/classes/*.java
