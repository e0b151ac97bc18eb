<?php
// Submits an order, and prints the result or the fault. The arguments are those of jaxws/Sender.java.
[, $wsdl, $port, $location, $password] = $argv;
$client = new SoapClient($wsdl, [
  'location' => $location,
  'login' => 'erp',
  'password' => $password,
  'soap_version' => $port === 'Soap12' ? SOAP_1_2 : SOAP_1_1,
  'cache_wsdl' => WSDL_CACHE_NONE,
]);
foreach (['007', 'reject'] as $id) {
  try {
    echo $client->submit(['id' => $id])->return, "\n";
  } catch (SoapFault $fault) {
    echo $fault->faultstring, ' ', $fault->detail->code, "\n";
  }
}
