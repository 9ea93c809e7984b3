// Keeps a million objects, so that the collector copies them.
public class Garbage {
    static Object[] kept = new Object[1 << 20];

    static void grow(int slot) {
        kept[slot] = new long[6];
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 3 * kept.length; i++) grow(i % kept.length);
    }
}
