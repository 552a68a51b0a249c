# Not built or run by this project's tests.
#
# The stock image lacks the YashanDB connector. Put three jars into jars/ beside this file:
#   debezium-connector-yashandb, of the same version as the image
#   Ystream and yashandb-jdbc, from YashanDB
FROM quay.io/debezium/server:3.6
COPY jars/*.jar /debezium/lib/
