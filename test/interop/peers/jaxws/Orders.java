package orders;

import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import javax.jws.Oneway;
import javax.jws.WebMethod;
import javax.jws.WebParam;
import javax.jws.WebService;
import javax.xml.bind.annotation.XmlElement;
import javax.xml.bind.annotation.XmlRootElement;
import javax.xml.ws.Action;
import javax.xml.ws.Endpoint;
import javax.xml.ws.RequestWrapper;
import javax.xml.ws.ResponseWrapper;
import javax.xml.ws.WebFault;
import javax.xml.ws.soap.AddressingFeature;
import javax.xml.ws.soap.MTOMFeature;
import javax.xml.ws.soap.SOAPBinding;

/**
 * Serves /soap11, /soap12, /mtom11 and /mtom12 on a free loopback port, and prints its URL. WS-Addressing is
 * required, so a request whose ReplyTo is a real address gets a 202 and then a callback.
 */
@WebService(name = "Orders", serviceName = "OrdersService", targetNamespace = Orders.NS)
public class Orders {
  static final String NS = "urn:orders";

  @WebMethod(action = "urn:orders:submit")
  @Action(input = "urn:orders:submit", output = "urn:orders:submitResponse")
  @RequestWrapper(className = "orders.Orders$Submit")
  @ResponseWrapper(className = "orders.Orders$SubmitResponse")
  public String submit(@WebParam(name = "id") String id) throws Rejected {
    if (id.equals("reject")) throw new Rejected();
    if (id.equals("crash")) throw new IllegalStateException("Größe <5> & more");
    return "ok:" + id;
  }

  /** Returns the bytes 0 to 255. */
  @WebMethod(action = "urn:orders:pdf")
  @Action(input = "urn:orders:pdf", output = "urn:orders:pdfResponse")
  @RequestWrapper(className = "orders.Orders$Pdf")
  @ResponseWrapper(className = "orders.Orders$PdfResponse")
  public byte[] pdf(@WebParam(name = "id") String id) {
    byte[] bytes = new byte[256];
    for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) i;
    return bytes;
  }

  @Oneway
  @WebMethod(action = "urn:orders:ping")
  @Action(input = "urn:orders:ping")
  @RequestWrapper(className = "orders.Orders$Ping")
  public void ping(@WebParam(name = "id") String id) {}

  public static void main(String[] args) throws Exception {
    HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
    server.setExecutor(Executors.newCachedThreadPool());
    publish(server, "/soap11", SOAPBinding.SOAP11HTTP_BINDING, false);
    publish(server, "/soap12", SOAPBinding.SOAP12HTTP_BINDING, false);
    publish(server, "/mtom11", SOAPBinding.SOAP11HTTP_BINDING, true);
    publish(server, "/mtom12", SOAPBinding.SOAP12HTTP_BINDING, true);
    server.start();
    System.out.println("Listening on http://127.0.0.1:" + server.getAddress().getPort());
  }

  private static void publish(HttpServer server, String path, String binding, boolean mtom) {
    Endpoint.create(binding, new Orders(), new AddressingFeature(true, true), new MTOMFeature(mtom))
        .publish(server.createContext(path));
  }

  @WebFault(name = "OrderRejected", targetNamespace = NS)
  public static class Rejected extends Exception {
    Rejected() { super("Credit limit exceeded"); }

    public Rejection getFaultInfo() { return new Rejection(); }
  }

  public static class Rejection { public String code = "CREDIT_LIMIT"; }

  // JAX-WS would generate these wrappers, but Debian's jar lacks the library that does it.

  @XmlRootElement(name = "submit", namespace = NS)
  public static class Submit { public String id; }

  @XmlRootElement(name = "submitResponse", namespace = NS)
  public static class SubmitResponse { @XmlElement(name = "return") public String result; }

  @XmlRootElement(name = "pdf", namespace = NS)
  public static class Pdf { public String id; }

  @XmlRootElement(name = "pdfResponse", namespace = NS)
  public static class PdfResponse { @XmlElement(name = "return") public byte[] result; }

  @XmlRootElement(name = "ping", namespace = NS)
  public static class Ping { public String id; }
}
