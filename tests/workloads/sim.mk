$(BUILD)/workloads/page_string: WORKLOAD_FLAGS = -lm
