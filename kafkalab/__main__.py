from kafkalab.cli.main import main

main()
