; Cases for the rules that the generated programs miss.
