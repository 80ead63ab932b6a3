# `make bench` compares Lamina with other MPIs. BENCH holds the arguments of bench/compare.

.PHONY: bench
bench: all
	$(PYTHON) bench/compare --prefix $(BUILD) $(BENCH)
