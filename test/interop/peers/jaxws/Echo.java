package orders;

import com.sun.net.httpserver.HttpServer;
import java.math.BigDecimal;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import javax.jws.WebParam;
import javax.jws.WebResult;
import javax.jws.WebService;
import javax.jws.soap.SOAPBinding;
import javax.xml.bind.annotation.XmlAttribute;
import javax.xml.bind.annotation.XmlElement;
import javax.xml.bind.annotation.XmlSchemaType;
import javax.xml.bind.annotation.XmlSeeAlso;
import javax.xml.bind.annotation.XmlType;
import javax.xml.bind.annotation.adapters.HexBinaryAdapter;
import javax.xml.bind.annotation.adapters.XmlJavaTypeAdapter;
import javax.xml.datatype.XMLGregorianCalendar;
import javax.xml.ws.Endpoint;

/** Returns the order that it was given, after binding it to classes. JAX-WS makes the WSDL, with two schemas. */
@WebService(targetNamespace = Echo.SHOP)
@SOAPBinding(parameterStyle = SOAPBinding.ParameterStyle.BARE)
public class Echo {
  static final String SHOP = "urn:shop";
  static final String MODEL = "urn:model";

  @WebResult(name = "echoed", targetNamespace = SHOP)
  public Order echo(@WebParam(name = "order", targetNamespace = SHOP) Order order) {
    return order;
  }

  public static void main(String[] args) throws Exception {
    HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
    Endpoint.create(new Echo()).publish(server.createContext("/echo"));
    server.start();
    System.out.println("Listening on http://127.0.0.1:" + server.getAddress().getPort());
  }

  @XmlType(name = "Order", namespace = SHOP, propOrder = {"id", "due", "buyer", "item", "note"})
  public static class Order {
    public long id;
    @XmlSchemaType(name = "date") public XMLGregorianCalendar due;
    public Party buyer;
    public List<Item> item;
    @XmlElement(nillable = true, required = true) public String note = "not nil";
  }

  @XmlType(name = "Item", namespace = MODEL, propOrder = {"sku", "count", "price", "label", "digest"})
  public static class Item {
    @XmlAttribute public String unit;
    @XmlElement(namespace = MODEL) public String sku;
    @XmlElement(namespace = MODEL) public int count;
    @XmlElement(namespace = MODEL) public BigDecimal price;
    @XmlElement(namespace = MODEL) public byte[] label;

    @XmlElement(namespace = MODEL, type = String.class)
    @XmlSchemaType(name = "hexBinary")
    @XmlJavaTypeAdapter(HexBinaryAdapter.class)
    public byte[] digest;
  }

  @XmlType(name = "Party", namespace = MODEL)
  @XmlSeeAlso(Company.class)
  public abstract static class Party { @XmlElement(namespace = MODEL) public String name; }

  @XmlType(name = "Company", namespace = SHOP)
  public static class Company extends Party { public String vat; }
}
