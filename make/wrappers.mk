# mpicc answers to the C++ wrapper's names too.

CXX_WRAPPERS := $(addprefix $(BUILD)/bin/,mpicxx mpic++ mpiCC)

$(CXX_WRAPPERS): $(BUILD)/bin/mpicc
	$(call say,LN) ln -sf mpicc $@

all: $(CXX_WRAPPERS)
