# The benchmarks of docs/performance.md. Each part goes on if one before it has missed a bar. BENCH
# holds the arguments of bench/compare, and runs it alone. SWEEP holds those of bench/sweep.

.PHONY: bench bench-rows bench-sweep bench-growth bench-apps
bench: all
	@status=0; for part in rows $(if $(BENCH),,sweep growth apps); do \
	    $(MAKE) --no-print-directory bench-$$part || status=1; done; exit $$status

bench-rows: all $(BUILD)/bench/floor
	$(if $(BENCH),,$(BUILD)/bench/floor)
	$(PYTHON) bench/compare --prefix $(BUILD) $(BENCH)

bench-sweep: all
	@make/install-packages plots
	$(PYTHON) bench/sweep --prefix $(BUILD) --json $(BUILD)/sweep.json $(SWEEP); \
	    status=$$?; bench/plot $(BUILD)/sweep.json $(BUILD) && exit $$status

bench-growth: all $(BUILD)/bench/growth
	$(BUILD)/bin/mpirun -np 2 $(BUILD)/bench/growth
	$(PYTHON) bench/size --prefix $(BUILD) growth

bench-apps: all
	$(PYTHON) bench/apps --prefix $(BUILD)
