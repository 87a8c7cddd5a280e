import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Work that keeps a histogram of its times, as Micrometer would, and serves that for "?metrics". */
public class Timed extends Work {
  private static final double[] BOUNDS = {
    0.002, 0.004, 0.006, 0.008, 0.011, 0.015, 0.02, 0.027, 0.036, 0.05, 0.07, 0.1, 0.15, 0.25, 0.5, 1, 5
  };

  private final long[] within = new long[BOUNDS.length];
  private long count;
  private double sum;

  @Override
  protected void doGet(HttpServletRequest request, HttpServletResponse response)
      throws IOException, ServletException {
    if ("metrics".equals(request.getQueryString())) {
      response.setContentType("text/plain; version=0.0.4");
      response.getWriter().print(metrics());
      return;
    }
    long start = System.nanoTime();
    super.doGet(request, response);
    observe((System.nanoTime() - start) / 1e9);
  }

  private synchronized void observe(double seconds) {
    for (int i = 0; i < BOUNDS.length; i++) {
      within[i] += seconds <= BOUNDS[i] ? 1 : 0;
    }
    count++;
    sum += seconds;
  }

  private synchronized String metrics() {
    String name = "http_server_requests_seconds";
    String labels = "{status=\"200\",uri=\"/" + getServletName() + "\"";
    StringBuilder text = new StringBuilder("# TYPE " + name + " histogram\n");
    for (int i = 0; i < BOUNDS.length; i++) {
      text.append(name + "_bucket" + labels + ",le=\"" + BOUNDS[i] + "\"} " + within[i] + "\n");
    }
    text.append(name + "_bucket" + labels + ",le=\"+Inf\"} " + count + "\n");
    text.append(name + "_count" + labels + "} " + count + "\n");
    return text.append(name + "_sum" + labels + "} " + sum + "\n").toString();
  }
}
