"""What a learner does, in plain torch: imitate, practise, and sit exams."""
