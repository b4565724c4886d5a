processes:
  rsyslog:
    run: sh -c 'WORK=$PWD LOG=$PWD/app.log exec rsyslogd -n -iNONE -f $PWD/rsyslog.conf'
send:
  run: sh -c 'echo {id} >> app.log'
stored:
  - topic: logs
