import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;

/** Waits for as many milliseconds as the query says. */
public class Wait extends HttpServlet {
  @Override
  protected void doGet(HttpServletRequest request, HttpServletResponse response) throws ServletException {
    try {
      Thread.sleep(Long.parseLong(request.getQueryString()));
    } catch (InterruptedException e) {
      throw new ServletException(e);
    }
  }
}
