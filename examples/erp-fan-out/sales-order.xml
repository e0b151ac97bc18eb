<?xml version="1.0" encoding="UTF-8"?>
<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">
  <soap:Header>
    <wsa:MessageID xmlns:wsa="http://www.w3.org/2005/08/addressing">urn:uuid:0b8e5d1c-7a42-4f63-8c19-2d6f4a9e3b01</wsa:MessageID>
  </soap:Header>
  <soap:Body>
    <s:SalesOrderChanged xmlns:s="urn:example:sales">
      <ChangedAt>2027-04-03T09:00:00Z</ChangedAt>
      <SalesOrder>
        <ID>0000004711</ID>
        <Buyer>Müller &amp; Söhne</Buyer>
        <Status>released</Status>
        <Item><Product>0815</Product><Quantity>12</Quantity></Item>
        <Item><Product>4712</Product><Quantity>3</Quantity></Item>
      </SalesOrder>
    </s:SalesOrderChanged>
  </soap:Body>
</soap:Envelope>
