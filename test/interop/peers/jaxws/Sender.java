package orders;

import java.io.StringReader;
import javax.xml.namespace.QName;
import javax.xml.transform.Source;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.dom.DOMResult;
import javax.xml.transform.stream.StreamSource;
import javax.xml.ws.BindingProvider;
import javax.xml.ws.Dispatch;
import javax.xml.ws.Service;
import javax.xml.ws.soap.AddressingFeature;
import javax.xml.ws.soap.SOAPFaultException;
import org.w3c.dom.Document;

/** Submits an order with WS-Addressing required, and prints the result or the fault. */
public class Sender {
  /** The arguments are the WSDL's URL, its port, the address and the password. */
  public static void main(String[] args) throws Exception {
    Dispatch<Source> client =
        Service.create(new java.net.URL(args[0]), new QName("urn:orders", "OrdersService"))
            .createDispatch(
                new QName("urn:orders", args[1]), Source.class, Service.Mode.PAYLOAD, new AddressingFeature(true, true));
    client.getRequestContext().put(BindingProvider.ENDPOINT_ADDRESS_PROPERTY, args[2]);
    client.getRequestContext().put(BindingProvider.USERNAME_PROPERTY, "erp");
    client.getRequestContext().put(BindingProvider.PASSWORD_PROPERTY, args[3]);
    client.getRequestContext().put(BindingProvider.SOAPACTION_USE_PROPERTY, true);
    client.getRequestContext().put(BindingProvider.SOAPACTION_URI_PROPERTY, "urn:orders:submit");
    for (String id : new String[] {"007", "reject"}) {
      try {
        String order = "<o:submit xmlns:o='urn:orders'><id>" + id + "</id></o:submit>";
        DOMResult result = new DOMResult();
        Source reply = client.invoke(new StreamSource(new StringReader(order)));
        TransformerFactory.newInstance().newTransformer().transform(reply, result);
        System.out.println(((Document) result.getNode()).getDocumentElement().getTextContent());
      } catch (SOAPFaultException error) {
        System.out.println(error.getFault().getFaultString() + " " + error.getFault().getDetail().getTextContent());
      }
    }
  }
}
