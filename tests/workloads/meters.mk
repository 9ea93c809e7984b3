$(BUILD)/workloads/calls: WORKLOAD_FLAGS = -finstrument-functions
$(BUILD)/workloads/burn: WORKLOAD_FLAGS = -fomit-frame-pointer
$(BUILD)/workloads/measuring: $(BUILD)/libptrac.a
$(BUILD)/workloads/measuring: WORKLOAD_FLAGS = $(BUILD)/libptrac.a
test-programs: $(BUILD)/ptrac-auto.o
