# Like Kafka 4's own file, this keeps the controller's lines and the state changes off the console.
Configuration:
  Appenders:
    Console: {name: STDOUT, PatternLayout: {pattern: "[%d] %p %m (%c)%n"}}
    File: {name: Aside, fileName: "${sys:kafka.logs.dir}/aside.log"}
  Loggers:
    Root: {level: INFO, AppenderRef: [{ref: STDOUT}]}
    Logger:
      - {name: org.apache.kafka.controller, level: INFO, additivity: false, AppenderRef: {ref: Aside}}
      - {name: state.change.logger, level: INFO, additivity: false, AppenderRef: {ref: Aside}}
