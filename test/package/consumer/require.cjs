module.exports = require('./tour.cjs')(
  {
    lastword: require('lastword'),
    client: require('lastword/client'),
    inbox: require('lastword/inbox'),
    machines: require('lastword/machines'),
    testing: require('lastword/testing'),
  },
  require('node:http'),
);
