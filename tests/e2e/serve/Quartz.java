// For each expression on standard input, prints Quartz's own next times in UTC, or "bad".
import java.text.ParseException;
import java.util.Date;
import java.util.Scanner;
import java.util.TimeZone;
import org.quartz.CronExpression;

public class Quartz {
    public static void main(String[] words) {
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); System.out.println()) {
            try {
                CronExpression cron = new CronExpression(input.nextLine());
                cron.setTimeZone(TimeZone.getTimeZone("UTC"));
                Date time = new Date(Long.parseLong(words[0]) * 1000);
                for (int i = 0; i < Integer.parseInt(words[1]) && (time = cron.getNextValidTimeAfter(time)) != null; i++)
                    System.out.print(time.getTime() / 1000 + " ");
            } catch (ParseException error) {
                System.out.print("bad");
            }
        }
    }
}
