```yaml
steps:
  - expect: {isr: all}
```
