#!/bin/sh
# Makes a Tomcat in $1 from the checkout $2, with the set-up of deploy/tomcat and the password $3.
set -eu
cp -r "$2/test/e2e/testdata/tomcat" "$1"
cd "$1"
cp "$2/test/rig/files/tomcat/tomcat/conf/context.xml" "$2/test/rig/files/tomcat/tomcat/conf/web.xml" conf
# shellcheck disable=SC2016
echo 'common.loader="${catalina.home}/lib/*.jar"' >conf/catalina.properties
mkdir logs temp
sh "$2/test/rig/files/tomcat.sh" "$(dirname "$1")" "$2/deploy/tomcat" "$3"
