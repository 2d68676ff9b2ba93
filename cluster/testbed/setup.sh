# What both testbeds start with. It downloads Hadoop and Spark into $kept, and compiles the testbed's classes into the
# new folder $state. It needs a JDK 17, Maven and pip. PYSPARK picks the version of Spark.
here=$(cd "$(dirname "$0")" && pwd)
kept=$here/../../target/testbed
mkdir -p "$kept" && kept=$(cd "$kept" && pwd)
version=${PYSPARK:-4.3.0}

if [ ! -d "$kept/spark-$version" ]; then
  rm -rf "$kept/draft"
  python3 -m pip install --quiet --no-deps --no-compile --target "$kept/draft" "pyspark==$version"
  mv "$kept/draft/pyspark" "$kept/spark-$version"
fi
export HADOOP_HOME=$kept/hadoop
if ! cmp -s "$here/pom.xml" "$HADOOP_HOME/pom.xml"; then
  rm -rf "$HADOOP_HOME"
  mvn --quiet --batch-mode --file "$here/pom.xml" dependency:copy-dependencies -DoutputDirectory="$HADOOP_HOME/jars"
  cp "$here/pom.xml" "$HADOOP_HOME"
fi
mkdir -p "$HADOOP_HOME/bin" && cp "$here/hadoop" "$HADOOP_HOME/bin"

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir "$state/conf" "$state/spark" "$state/classes"
# HDFS will not start without the folders of its web pages, which its jars lack.
mkdir -p "$state"/conf/webapps/{hdfs,datanode,static}
cp "$here/log4j.properties" "$state/conf"

JAVA_HOME=${JAVA_HOME:-$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")}
export JAVA_HOME
case $version in 3.*) export SPARK_SCALA_VERSION=2.12 ;; *) export SPARK_SCALA_VERSION=2.13 ;; esac
javac -Xlint:all,-path -Werror -proc:none -cp "$HADOOP_HOME/jars/*" -d "$state/classes" "$here"/*.java

# Short-lived JVMs do better without the optimising compiler.
quick_jvm='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'
cat >"$state/spark/spark-defaults.conf" <<END
spark.ui.enabled false
spark.driver.extraJavaOptions $quick_jvm
spark.executor.extraJavaOptions $quick_jvm
END

# Waits for the daemons that write to a log to say that they are ready.
await() {
  for _ in $(seq 900); do
    if grep -qs '^ready' "$1"; then return; fi
    if grep -qs 'Exception in thread "main"' "$1"; then break; fi
    sleep 0.2
  done
  tail -n 60 "$1" >&2
  echo "Hadoop did not start; see $1" >&2 && exit 1
}
