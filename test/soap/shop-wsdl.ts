// Small WSDLs with the one operation `save`. The prefix `s` is urn:shop, and `m` is urn:model.

export const schema = (content, namespace = 'urn:shop') =>
  `<x:schema targetNamespace="${namespace}" elementFormDefault="qualified">${content}</x:schema>`;

export const field = (name, type = 'x:string', more = '') =>
  `<x:element name="${name}" type="${type}" ${more}/>`;

export const sequence = (content, more = '') => `<x:sequence ${more}>${content}</x:sequence>`;

export const save = (content) =>
  `<x:element name="save"><x:complexType>${content}</x:complexType></x:element>`;

export const wsdlText = ({
  types = '',
  parts = '<part name="p" element="s:save"/>',
  input = '<soap:body use="literal"/>',
  style = 'document',
}) => `<definitions targetNamespace="urn:shop" xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="urn:shop"
  xmlns:m="urn:model" xmlns:x="http://www.w3.org/2001/XMLSchema" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/">
  <types>${types}</types>
  <message name="In">${parts}</message>
  <message name="Out"/>
  <portType name="Shop"><operation name="save"><input message="s:In"/><output message="s:Out"/></operation></portType>
  <binding name="Shop" type="s:Shop">
    <soap:binding style="${style}"/>
    <operation name="save"><soap:operation soapAction="save"/><input>${input}</input></operation>
  </binding>
</definitions>`;
