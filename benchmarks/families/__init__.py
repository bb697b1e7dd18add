"""Each module here sets up the contenders for one family of methods.

make_data(shape)                 the inputs
contenders(operation, shape)     covey through Python, and its peers
covey_model(data)                the fitted estimator behind the model file
covey_start(data), has_start     where "iterate" starts from another model than that
IN_LIBRARY, IN_COMMAND           the operations that driver.cpp and the command have
fit_arguments(operation, shape)  for ``covey fit``; "MODEL" stands for the model file

"fit" is a whole fit with default settings, and "iterate" a number of iterations from one start.
"""
