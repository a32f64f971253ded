groups:
  - name: old-x200
    where: attributes.model == "X200" and reported.firmware < "2.10"
    description: Units whose firmware restarts the compressor too soon

configurations:
  - name: compressor-delay
    target:
      group: old-x200
    priority: 10
    values:
      compressor_delay: 3m
