methods: []
notions: [dp]
scoring: {utility: squared}
