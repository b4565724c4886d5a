# Real Kafka behind the official images' interface, for machines that can pull no image. See build.py.
FROM kafkalab-standin/base
COPY kafka /opt/kafka
RUN /opt/java/bin/java -Xshare:dump -XX:SharedClassListFile=/opt/kafka/classes \
      -XX:SharedArchiveFile=/opt/kafka/kafka.jsa -cp "$(cat /opt/kafka/classpath)" >/dev/null \
    && useradd --uid 1000 appuser \
    && mkdir -p /opt/kafka/config /opt/kafka/logs /mnt/shared/config /var/lib/kafka/data /var/lib/zookeeper/data /var/lib/zookeeper/log \
    && chown -R appuser /opt/kafka/config /opt/kafka/logs /var/lib/kafka /var/lib/zookeeper
COPY start /opt/kafka/start
RUN mkdir /opt/kafka/bin \
    && echo 'exec bash /opt/kafka/start configs "$@"' >/opt/kafka/bin/kafka-configs.sh && chmod +x /opt/kafka/bin/*
USER appuser
VOLUME /mnt/shared/config /var/lib/kafka/data
ARG FLAVOUR
ENV FLAVOUR=$FLAVOUR
CMD exec bash /opt/kafka/start "$FLAVOUR"
