// Calls an executor with XXL-JOB's own client, whichever version is on the class path. Each input line is a route and
// its JSON; each output line is the reply as that client understood it. "callback" parses a body as the admin would.
import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.util.Arrays;

public class Admin {
    static final String CORE = "com.xxl.job.core.";

    static Method find(Class<?> owner, String name, int parameters) {
        return Arrays.stream(owner.getMethods())
            .filter(m -> m.getName().equals(name) && (parameters < 0 || m.getParameterCount() == parameters))
            .findFirst().orElseThrow();
    }

    static Object call(Object target, String name, Object... arguments) throws Exception {
        return find(target.getClass(), name, arguments.length).invoke(target, arguments);
    }

    public static void main(String[] words) throws Exception {
        boolean proxied = words[0].compareTo("3.3") >= 0;
        String home = CORE + (proxied ? "openapi." : "biz.");
        Class<?> executor = Class.forName(home + "ExecutorBiz"), admin = Class.forName(home + "AdminBiz");
        Object client;
        if (proxied) {
            Object http = Class.forName("com.xxl.tool.http.HttpTool").getMethod("createClient").invoke(null);
            http = call(call(call(http, "url", words[1]), "timeout", 3000), "header", "XXL-JOB-ACCESS-TOKEN", words[2]);
            client = call(http, "proxy", executor);
        } else {
            Class<?> kind = Class.forName(home + "client.ExecutorBizClient");
            client = words[0].compareTo("2.5") < 0
                ? kind.getConstructor(String.class, String.class).newInstance(words[1], words[2])
                : kind.getConstructor(String.class, String.class, int.class).newInstance(words[1], words[2], 3);
        }
        Gson gson = new Gson();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = input.readLine()) != null;) {
            String[] parts = line.split(" ", 2);
            boolean ours = parts[0].equals("callback") || parts[0].equals("registry");
            Method method = find(ours ? admin : executor, parts[0], -1);
            Object[] arguments = Arrays.stream(method.getGenericParameterTypes())
                .map(type -> (Object) gson.fromJson(parts[1], type)).toArray();
            System.out.println(gson.toJson(ours ? arguments[0] : method.invoke(client, arguments)));
        }
    }
}
