services:
  kafka:
    image: apache/kafka
