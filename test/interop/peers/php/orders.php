<?php
// A router for `php -S`. SoapServer answers in the SOAP version of the request, whatever the path.

const WSDL = __DIR__ . '/../orders.wsdl';

class Orders
{
    public function submit($order)
    {
        return match ($order->id) {
            'reject' => throw new SoapFault('Client', 'Credit limit exceeded', null, (object) ['code' => 'CREDIT_LIMIT']),
            'exit' => exit(),
            default => ['return' => "ok:$order->id"],
        };
    }

    public function ping($order)
    {
    }
}

if ($_SERVER['REQUEST_METHOD'] === 'GET') {
    header('Content-Type: text/xml');
    echo str_replace('ORIGIN', "http://{$_SERVER['HTTP_HOST']}", file_get_contents(WSDL));
} else {
    $server = new SoapServer(WSDL, ['cache_wsdl' => WSDL_CACHE_NONE]);
    $server->setObject(new Orders());
    $server->handle();
}
