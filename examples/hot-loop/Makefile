CFLAGS = -O2 -Wall

pairs: main.o pairs.o
	$(CC) -o $@ $^
