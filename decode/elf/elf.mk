LIBS += $(shell pkg-config --libs liblzma)
