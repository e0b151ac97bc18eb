<?php
// A router for `php -S`. It returns the order that it was given, after SoapServer has decoded it by the WSDL.

const WSDL = __DIR__ . '/../echo.wsdl';

class Company
{
    public $name;
    public $vat;
}

class Service
{
    public function echo($order)
    {
        return $order;
    }
}

if ($_SERVER['REQUEST_METHOD'] === 'GET') {
    header('Content-Type: text/xml');
    echo str_replace('ORIGIN', "http://{$_SERVER['HTTP_HOST']}", file_get_contents(WSDL));
} else {
    $server = new SoapServer(WSDL, ['cache_wsdl' => WSDL_CACHE_NONE, 'classmap' => ['Company' => Company::class]]);
    $server->setObject(new Service());
    $server->handle();
}
