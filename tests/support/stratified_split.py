"""Split a data set for the accuracy tests."""

from sklearn.model_selection import train_test_split


def split_train_test(x, y):
    """Return stratified train and test halves, each as `(x, y)`."""
    x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.5, stratify=y, random_state=0)
    return (x_train, y_train), (x_test, y_test)
