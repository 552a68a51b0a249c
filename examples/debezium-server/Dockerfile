# Debezium Server with the YashanDB connector, which the standard image lacks.
# Keep version 3.6. Later versions may load only the connectors that they were built with.
ARG DEBEZIUM=3.6.1.Final

FROM maven:3.9-eclipse-temurin-17 AS jars
ARG DEBEZIUM
ARG YASHANDB=1.9.27
RUN for jar in "io.debezium:debezium-connector-yashandb:$DEBEZIUM" "com.yashandb:Ystream:$YASHANDB" \
        "com.yashandb:yashandb-jdbc:$YASHANDB"; do \
        mvn --batch-mode --quiet dependency:copy -Dartifact="$jar" -DoutputDirectory=/jars || exit 1; \
    done

FROM quay.io/debezium/server:$DEBEZIUM
COPY --from=jars /jars/ /debezium/lib/
