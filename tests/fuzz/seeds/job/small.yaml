entry: &base {sliceRecordCount: 1}
job:
  content:
    reader:
      name: streamreader
      parameter:
        <<: *base
        column: [{value: "${s}", type: string}, {value: 007}]
    writer: {name: streamwriter, parameter: ~}
