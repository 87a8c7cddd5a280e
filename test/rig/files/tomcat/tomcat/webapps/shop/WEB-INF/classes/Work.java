import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.URL;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Waits, queries a database if the request names one, computes, and replies with the nanoseconds
 * of CPU time that the computing took. Past its deadline it gives up with status 503.
 */
public class Work extends HttpServlet {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  private static volatile long sink;

  private long steps;
  private long wait;
  private long deadline;

  @Override
  public void init() {
    steps = Long.parseLong(getInitParameter("steps"));
    wait = Long.parseLong(getInitParameter("wait"));
    deadline = Long.parseLong(getInitParameter("deadline"));
  }

  @Override
  protected void doGet(HttpServletRequest request, HttpServletResponse response)
      throws IOException, ServletException {
    long start = System.currentTimeMillis();
    try {
      String more = request.getParameter("wait");
      Thread.sleep(more == null ? wait : wait + Long.parseLong(more));
    } catch (InterruptedException e) {
      throw new ServletException(e);
    }
    String[] databases = request.getParameterValues("db");
    if (databases != null) {
      query(databases, Integer.parseInt(request.getParameter("micros")));
    }
    long before = THREADS.getCurrentThreadCpuTime();
    for (double left = steps * ThreadLocalRandom.current().nextDouble(0.5, 1.5); left > 0; left--) {
      if (deadline > 0 && System.currentTimeMillis() - start > deadline) {
        response.sendError(HttpServletResponse.SC_SERVICE_UNAVAILABLE);
        return;
      }
      sink = step(sink);
    }
    response.getOutputStream().print(THREADS.getCurrentThreadCpuTime() - before);
  }

  /** Asks the first of the host's ports that answers, as a driver with a failover list does. */
  private static void query(String[] ports, int micros) throws IOException {
    IOException failure = null;
    for (String port : ports) {
      URL url = new URL("http", "10.0.2.2", Integer.parseInt(port), "/cgi-bin/burn?" + micros);
      try (InputStream reply = url.openStream()) {
        reply.readAllBytes();
        return;
      } catch (IOException e) {
        failure = e;
      }
    }
    throw failure;
  }

  private static long step(long x) {
    for (int i = 0; i < 250_000; i++) {
      x = x * 6364136223846793005L + (x >>> 29) + 1;
    }
    return x;
  }
}
