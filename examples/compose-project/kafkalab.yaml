# The project's consumer, from the topic that it reads to the file that it fills. With the project up, run:
#   kafkalab chaos system-safety --attach compose.yaml --system kafkalab.yaml
processes:
  billing: {compose: billing}
send:
  topic: orders
stored:
  - name: seen.txt
    run: cat seen.txt
