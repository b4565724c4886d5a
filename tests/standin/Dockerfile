# Real Kafka behind the official images' interface, for machines that can pull no image. See build.py.
FROM kafkalab-standin/base
COPY kafka /opt/kafka
RUN /opt/java/bin/java -Xshare:dump -XX:SharedClassListFile=/opt/kafka/classes \
      -XX:SharedArchiveFile=/opt/kafka/kafka.jsa -cp "$(cat /opt/kafka/classpath)" >/dev/null \
    && useradd --uid 1000 appuser \
    && mkdir -p /opt/kafka/config /opt/kafka/logs /mnt/shared/config /var/lib/kafka/data /var/lib/zookeeper/data /var/lib/zookeeper/log \
    && chown -R appuser /opt/kafka/config /opt/kafka/logs /var/lib/kafka /var/lib/zookeeper
COPY start /opt/kafka/start
RUN chmod 755 /opt/kafka/start && mkdir -p /opt/kafka/bin /etc/kafka && ln -s /opt/kafka/defaults /etc/kafka/docker \
    && for name in run-class configs storage server-start; do ln -s ../start /opt/kafka/bin/kafka-$name.sh; done
USER appuser
VOLUME /mnt/shared/config /var/lib/kafka/data
ARG FLAVOUR
ENV FLAVOUR=$FLAVOUR
CMD exec bash /opt/kafka/start "$FLAVOUR"
